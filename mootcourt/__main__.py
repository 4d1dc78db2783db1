from mootcourt.cli import main

main()
