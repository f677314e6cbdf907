from enroll_tool.cli.main import main

main(prog_name="lipgate")
