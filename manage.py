#!/usr/bin/env python
from urbanportal.cli import main

if __name__ == "__main__":
    main()
