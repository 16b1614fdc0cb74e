name: Regenerate tables
on:
  workflow_dispatch:
    inputs:
      preset:
        type: choice
        options: [demo, trio, unlike, subset, small, objects, paper]
      runner:
        description: "Runner label. subset needs 45 GB of disk, small and objects need their data, and paper needs a GPU."
        default: ubuntu-latest
      data_root:
        description: The folder on the runner that holds the datasets, or that receives them
        default: data/sources
permissions:
  contents: read
jobs:
  tables:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 7200
    env:
      CONFIG: ${{ inputs.preset == 'demo' && 'params.yaml' || format('workflow/presets/{0}.yaml', inputs.preset) }}
      DATA_ROOT: ${{ inputs.data_root }}
    steps:
      - uses: actions/checkout@v4
        with:
          clean: false # A runner of your own keeps its downloads and checkpoints.
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: ./run snakemake --cores all --configfile "$CONFIG" --config data_root="$DATA_ROOT"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ inputs.preset }}-tables
          path: |
            results/${{ inputs.preset }}/tables
            results/${{ inputs.preset }}/figures
            results/${{ inputs.preset }}/scores
