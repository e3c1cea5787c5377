"""`python -m nonstd`, for where the `nonstd` command is not on the PATH."""

from nonstd.cli.main import main

raise SystemExit(main())
