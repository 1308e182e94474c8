"""Any viewsel command or sweep, from the code in this checkout and not from what the nodes have installed.

    ray job submit --working-dir . -- python workflows/run.py views=2000 out=/data/runs/a
    ray job submit --working-dir . -- python workflows/run.py -m seed=0,1 out=/data/runs/sweep
    ray job submit --working-dir . -- python workflows/run.py doctor out=/data/runs/a

The arguments are those of `viewsel`. Without a command, it is `run`.
"""

import sys

from viewsel.cli import main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    has_command = arguments and arguments[0].isidentifier()
    sys.exit(main(arguments if has_command else ["run", *arguments]))
