import sys

from atenshim._cli.main import main

sys.exit(main())
