package main

import (
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// perf itself fills the cache. An unpacked perf archive is a part of one.
func TestBinariesComeFromPerfsCache(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and records a program")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	w := newWorkshop(t)
	w.run("cp -R %s/. .", testenv.Sources(t))
	w.follow(`export HOME=$PWD/home && mkdir home && unset PERF_BUILDID_DIR
clang -O2 -g -fdebug-info-for-profiling -Wl,--build-id app.c work.c -o app
perf record -b -o perf.data ./app
profconv convert --binary app perf.data -o want.prof
perf buildid-cache --add "$PWD/app"
rm app && clang -O1 -g app.c work.c -o app
profconv convert perf.data -o cached.prof
cmp want.prof cached.prof
mv home/.debug archive
if profconv convert perf.data -o none.prof; then exit 1; fi
profconv convert --debug-file-directory archive perf.data -o archived.prof
cmp want.prof archived.prof`)
}
