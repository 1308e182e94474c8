"""The search for one room's candidate views: propose, validate, render, score and keep the best."""
