name: Regenerate tables
on:
  workflow_dispatch:
    inputs:
      preset:
        type: choice
        options: [demo, trio, unlike, subset, small, objects, gpt2, vlm, aerial, far, paper]
      runner:
        description: "Runner label. A hosted one takes demo, trio and unlike. subset needs 45 GB of disk, paper a GPU, and the others their data."
        default: ubuntu-latest
      data_root:
        description: The folder on the runner that holds the datasets, or that receives them
        default: data/sources
permissions:
  contents: read
jobs:
  tables:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 7200 # A hosted runner stops after 360.
    env:
      CONFIG: ${{ inputs.preset == 'demo' && 'params.yaml' || format('workflow/presets/{0}.yaml', inputs.preset) }}
      DATA_ROOT: ${{ inputs.data_root }}
    steps:
      - if: runner.environment == 'github-hosted' && !contains(fromJSON('["demo", "trio", "unlike"]'), inputs.preset)
        run: |
          echo "::error::This preset does not fit a hosted runner's six hours and 14 GB. Name a runner of your own."
          exit 1
      - if: runner.environment == 'github-hosted'
        run: echo "PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu" >> "$GITHUB_ENV"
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
