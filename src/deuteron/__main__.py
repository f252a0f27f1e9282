from deuteron.cli.main import main

main()
