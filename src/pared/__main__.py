"""`python -m pared` is the `pared` command."""

from pared.cli import main

if __name__ == "__main__":
    main()
