"""``python -m echolet``"""

from echolet.cli import main

if __name__ == "__main__":
    main()
