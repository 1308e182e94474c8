count: 50  # number of frames to suggest for labelling
