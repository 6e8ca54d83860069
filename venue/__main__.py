from venue.cli.app import main

main()
