from smarthome.cli import main

main()
