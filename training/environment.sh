# Sourced by the commands beside it. It installs uv into .cache/ if there is none.
training=$(cd "$(dirname "$0")" && pwd)
if ! command -v uv >/dev/null; then
  own="$training/../.cache/uv"
  if [ ! -x "$own/bin/uv" ]; then
    echo "Installing uv into .cache/uv." >&2
    python3 -m venv --clear "$own"
    "$own/bin/python" -m pip install --quiet uv==0.13.15
  fi
  uv() { "$own/bin/uv" "$@"; }
fi
export UV_PROJECT_ENVIRONMENT="$training/.venv"
export HF_HUB_DISABLE_TELEMETRY=1 TRL_EXPERIMENTAL_SILENCE=1

# Installs what the lockfile names, with these options of "uv sync", and puts it on the PATH.
install() {
  uv sync --project "$training" --frozen --inexact --no-default-groups "$@"
  PATH="$UV_PROJECT_ENVIRONMENT/bin:$PATH"
}
