runs: []           # runs or sweeps whose views are shown
room_types: null   # a CSV table with the columns frame,room_type for the examples
rounds: 30         # number of rounds per participant
views: 5           # number of rendered views per round
examples: 6        # number of real frames per round
pool: 120          # number of rounds in the page, from which each participant's rounds are sampled
answers: []        # files or directories for `viewsel tally`; empty: answers/ in out
