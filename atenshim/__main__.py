import sys

from atenshim._cli.main import main

if status := main():  # under `python -i`, even an exit with 0 would be shown as an error
    sys.exit(status)
