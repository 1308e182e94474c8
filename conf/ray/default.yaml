address: null   # null: RAY_ADDRESS if it is set, else a private Ray instance on this machine
timeout_s: 900  # a worker that spends longer on one scene or batch is killed and replaced
