package objfile

import (
	"path/filepath"
	"strings"
)

// SameBuildID compares build ids. Old recordings pad short ids with zeros to 20 bytes, and cut longer ones.
func SameBuildID(a, b string) bool {
	const recorded = 40
	if len(b) == recorded {
		a, b = b, a
	}
	if len(a) != recorded || b == "" {
		return a == b
	}
	return a == (b + strings.Repeat("0", recorded))[:recorded]
}

// SameName reports whether a file has the name of a recorded path, which may come from another system.
func SameName(file, recorded string) bool {
	name := filepath.Base(file)
	if IsKernelPath(recorded) {
		return strings.HasPrefix(name, "vmlinux")
	}
	last := BaseName(recorded)
	return name == last || sameModule(name, last) || strings.Contains(recorded, `\`) && strings.EqualFold(name, last)
}

// BaseName returns the last element of a recorded path.
func BaseName(recorded string) string { return recorded[strings.LastIndexAny(recorded, `/\`)+1:] }

// IsKernelPath reports whether a recorded path is perf's name for the kernel.
func IsKernelPath(recorded string) bool { return strings.HasPrefix(recorded, KernelPath) }

// KernelPath is what perf calls the kernel's code.
const KernelPath = "[kernel.kallsyms]"

// DeletedMark follows the recorded path of a file that was removed or replaced while it ran.
const DeletedMark = " (deleted)"

// IsPseudoPath reports whether a recorded path stands for no file, as [vdso] and //anon do.
func IsPseudoPath(recorded string) bool {
	return strings.HasPrefix(recorded, "[") || strings.HasPrefix(recorded, "//")
}

// IsLocalPath reports whether a recorded path may be looked up on this machine. Windows would take //anon for another.
func IsLocalPath(recorded string) bool {
	return filepath.IsAbs(recorded) && !IsPseudoPath(recorded) && !strings.HasPrefix(recorded, `\\`)
}
