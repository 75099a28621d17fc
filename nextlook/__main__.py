from nextlook.cli import main

main()
