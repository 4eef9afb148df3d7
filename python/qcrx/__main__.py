"""python -m qcrx is the qcrx command."""

from _qcrx_launcher import main

if __name__ == "__main__":
    main()
