from urbanportal.cli import main

main()
