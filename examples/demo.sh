#!/bin/sh
# The recorded demo, and then a live labelling on this machine's CPU. Run it with `make demo`.
set -eu
cd "$(dirname "$0")/.."

moot demo

cat <<'TEXT'

Now live, with no key and no server: is each of 32 answers supported by its help page?
The judge is a small entailment model (400 MB, downloaded once). The rows and their labels are a model's, and easy.
TEXT
# Named here, since a server or a model in your settings would otherwise be asked, and paid.
set -x
moot label examples/gold.csv --judge groundedness --model local:MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli \
    --out demo/labelled.csv --db demo/moot.db
{ set +x; } 2>/dev/null

cat <<'TEXT'

The verdicts and their reasons are in demo/labelled.csv. To browse all three runs:

    .venv/bin/moot ui --db demo/moot.db
TEXT
