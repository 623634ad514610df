from saljob.cli import main

main()
