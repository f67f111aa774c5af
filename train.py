"""`python train.py optimizer=stnadam_sarah` is `lowlight train optimizer=stnadam_sarah`."""

import sys

from lowlight.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
