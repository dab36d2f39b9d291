package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// SearchPath returns the directories of the environment variable PROFCONV_PLUGIN_PATH, then profconv/plugins
// in the user's configuration directory. An empty element is left out: it does not mean the working directory.
func SearchPath() []string {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PROFCONV_PLUGIN_PATH")), func(folder string) bool { return folder == "" })
	if config, err := os.UserConfigDir(); err == nil && filepath.IsAbs(config) {
		folders = append(folders, filepath.Join(config, "profconv", "plugins"))
	}
	return folders
}

// Find returns the executables named profconv-* in the directories, in their order and then by name.
// It starts none, and passes over directories that cannot be read.
func Find(folders []string) []string {
	var paths []string
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if strings.HasPrefix(entry.Name(), "profconv-") && isExecutable(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func isExecutable(path string) bool {
	absolute, err := filepath.Abs(path)
	if err == nil {
		_, err = exec.LookPath(absolute)
	}
	return err == nil
}
