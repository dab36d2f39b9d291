package symbolmap

import (
	"crypto/md5"
	"encoding/binary"
	"slices"
	"strconv"
)

// GUID returns the number by which LLVM knows a function: the first eight bytes of the MD5 of its name.
// For a name made by [NameOfGUID], it returns the number that the name stands for.
func GUID(name string) uint64 {
	if guid, ok := parseGUID(name); ok {
		return guid
	}
	sum := md5.Sum([]byte(name))
	return binary.LittleEndian.Uint64(sum[:])
}

// NameOfGUID returns the name of a function that is known only by its GUID.
// It is the number in decimal, as in LLVM's text format; no compiler makes such a symbol.
func NameOfGUID(guid uint64) string { return strconv.FormatUint(guid, 10) }

// IsGUID reports whether name is one that [NameOfGUID] returns.
func IsGUID(name string) bool {
	_, ok := parseGUID(name)
	return ok
}

func parseGUID(name string) (uint64, bool) {
	if name == "" || name[0] > '9' || name[0] < '1' && name != "0" {
		return 0, false
	}
	guid, err := strconv.ParseUint(name, 10, 64)
	return guid, err == nil
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
