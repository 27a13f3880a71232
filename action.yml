name: torch-codemods
description: Find faults in PyTorch training code, as annotations and in the job summary.
branding:
  icon: check-circle
  color: orange

inputs:
  args:
    description: Paths and options for `codemod check`, quoted as in a POSIX shell.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  python-version:
    description: The Python that runs the check, 3.11 or later. The job's own is left as it is.
    default: "3.12"

# Inputs reach the scripts through `env` alone. -P keeps the project's own modules off the import path.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install codemod
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        folder="$RUNNER_TEMP/torch-codemods"
        "$PYTHON" -P -m venv --clear "$folder"
        python="$folder/bin/python"
        if [ "$RUNNER_OS" = Windows ]; then python="$folder/Scripts/python.exe"; fi
        "$python" -P -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python-path=$python" >> "$GITHUB_OUTPUT"

    - id: check
      name: codemod check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python-path }}
        CODEMOD_ARGS: ${{ inputs.args }}
      run: |
        "$PYTHON" -P -c '
        import os, shlex
        from codemods.cli import main
        main(["check", "--format", "github", *shlex.split(os.environ["CODEMOD_ARGS"])], "codemod")'
