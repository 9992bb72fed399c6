from jtrust.experiments.cli import main

main()
