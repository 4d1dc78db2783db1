#!/bin/sh
# A real debate and a brief optimisation, on this machine's CPU, with two very small models. Run it with `make demo`.
set -eu
cd "$(dirname "$0")/.."
mkdir -p demo && cd demo
judge=local:google/flan-t5-base
advocate=local:HuggingFaceTB/SmolLM2-135M-Instruct

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

cat <<'TEXT'
This demo needs no key and no server, so it uses two tiny models (1.3 GB, downloaded once). They are WEAK: the advocates
ramble, the judge's reasons are often nonsense, and neither can write a useful rule. It shows how mootcourt works, not
how well a real model judges.
TEXT

head -n 13 ../examples/gold.csv > gold.csv
run moot label ../examples/answers.csv --out labelled.csv --limit 12 --gold gold.csv --judge groundedness \
    --model $judge --role-model positive=$advocate --role-model negative=$advocate
run moot runs show latest --row 1
run moot replay latest
run moot optimize ../examples/answers.csv --name helpdesk --judge groundedness --model $judge \
    --rounds 1 --ablate reflector --validation-rows 8 --test-rows 8
run moot prompts log helpdesk
run moot prompts diff helpdesk@1 helpdesk@2 || echo "On this machine the tiny model proposed no edit that could be read."

cat <<'TEXT'

The labelled rows are in demo/labelled.csv. To browse it all: .venv/bin/moot ui --db demo/moot.db
For verdicts worth having, pass --model and --base-url for a strong model; the README shows how.
TEXT
