#!/usr/bin/env bash
# Refines a small COLMAP model, and exports its points.
# usage: examples/refine_colmap.sh OUTPUT_FOLDER     (with occator on the PATH)
set -euo pipefail

model=$(dirname "$0")/colmap_model
refined=${1:?name a folder for the result}

occator optimize "$model" --output "$refined" --loss soft_l1:1
occator optimize "$refined" --max-iterations 0 --output "$refined/points.ply"
tail -n 1 "$refined/cameras.txt"
