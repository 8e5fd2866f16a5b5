import sys

from bayes_erg.cli import main

sys.exit(main())
