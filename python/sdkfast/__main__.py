from sdkfast._cli import run

run()
