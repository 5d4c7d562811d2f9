#!/bin/bash
# Usage: under_wine.sh TOOLS [PYTEST ARGUMENT...]
# Runs pytest on Windows Python under Wine. What that takes is made once, in the folder TOOLS. It needs Debian 12.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1/home" && cd "$1" && shift
tools=$PWD
compiler=x86_64-w64-mingw32

from_conda() { micromamba create --quiet --yes --platform win-64 --prefix "$tools/$1" --channel conda-forge "$2"; }
on_windows() { printf 'Z:%s' "${1//\//\\}"; }
in_wine() {
  env -i HOME="$tools/home" PATH=/usr/bin:/bin LANG=C.UTF-8 WINEPREFIX="$tools/prefix" WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=' WINEPATH="$(on_windows "$tools/Git/cmd")" "$@"
}

install_python() {
  from_conda python python=3.12
  rm python/DLLs/_wmi.pyd # it crashes Wine 8, and `platform` can do without it
  # Wheels written in Rust take their random numbers from a library that Wine 8 lacks.
  $compiler-gcc -shared -o python/bcryptprimitives.dll -x c - -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
C
}

# Laid out as Git for Windows is, from the same parts: git built with MinGW, here from Debian's source, and MSYS2's bash.
install_git() {
  mkdir -p source/lists/partial source/headers Git/cmd Git/bin tmp
  sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >source/debian.sources
  local apt=(apt-get -qq -o "Dir::State::Lists=$tools/source/lists" -o "Dir::Etc::SourceParts=$tools/source"
    -o Dir::Etc::SourceList=/dev/null -o Dir::Cache=/dev/null)
  (cd source && "${apt[@]}" update && "${apt[@]}" source --download-only git && tar xf git_*.orig.tar.xz)
  for header in NTSecAPI.h Psapi.h tlHelp32.h; do echo "#include <${header,,}>" >"source/headers/$header"; done
  C_INCLUDE_PATH=$tools/source/headers make -s -j"$(nproc)" -C source/git-*/ git.exe \
    uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 CC=$compiler-gcc AR=$compiler-ar RC="$compiler-windres -O coff" \
    CFLAGS='-O0 -w' LDFLAGS=-static INSTALL=install USE_LIBPCRE= NEEDS_LIBICONV= \
    NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_OPENSSL=1 NO_PERL=1 NO_TCLTK=1
  from_conda msys m2-bash
  cp msys/Library/usr/bin/{bash.exe,msys-2.0.dll} Git/bin
  cp source/git-*/git.exe Git/cmd
}

[ -e python/bcryptprimitives.dll ] || install_python
[ -e Git/cmd/git.exe ] || install_git
[ -e prefix/system.reg ] || in_wine winecfg -v win10
packages=python/Lib/site-packages
"$repository/.venv/bin/uv" pip install --quiet --python-platform windows --python-version 3.12 --only-binary :all: \
  --target $packages --constraint "$repository/.ci/constraints.txt" --requirement "$repository/pyproject.toml" \
  --extra otel pytest pytest-timeout hypothesis
printf '%s\n' "$(on_windows "$repository/backend")" "$(on_windows "$repository/protocol")" >$packages/toprope.pth

rm -rf prefix/drive_c/users/*/Temp/pytest-of-* # pytest cannot delete the links that an earlier run left there
cd "$repository"
trap 'in_wine wineserver --kill || true' EXIT
# Python does not start under Wine unless each of its three streams is a pipe.
: | in_wine wine "$tools/python/python.exe" -m pytest -p no:cacheprovider "$@" 2>&1 | cat
