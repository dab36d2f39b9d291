package instrprof

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/inflate"
)

// NameSeparator stands between the names of a chunk.
const NameSeparator = "\x01"

// NameHash is symbolmap.GUID without the exception for names that are numbers.
func NameHash(name string) uint64 {
	var small [256]byte
	sum := md5.Sum(append(small[:0], name...))
	return binary.LittleEndian.Uint64(sum[:])
}

// ReadNames decodes a section of names: chunks that are stored or compressed, with zeros between them.
func ReadNames(section []byte) ([]string, error) {
	var names []string
	budget := inflate.Limit(uint64(len(section)))
	c := cursor.New("the name section", section)
	for {
		c.Skip(uint64(c.Len() - len(bytes.TrimLeft(c.Rest(), "\x00"))))
		if c.Len() == 0 {
			return names, c.Err()
		}
		size, packed := c.ULEB(), c.ULEB()
		var chunk []byte
		if packed == 0 {
			chunk = c.Bytes(size)
		} else if data := c.Bytes(packed); size > budget {
			c.Failf("it claims to inflate beyond the limit of %d bytes", inflate.Limit(uint64(len(section))))
		} else if c.Err() == nil {
			var err error
			if chunk, err = inflate.Zlib(data, size); err != nil {
				return nil, fmt.Errorf("the name section is corrupt: %w", err)
			}
			budget -= size
		}
		for name := range strings.SplitSeq(string(chunk), NameSeparator) {
			if c.Err() == nil && (name == "" || strings.IndexByte(name, 0) >= 0) {
				return nil, errors.New("the name section is corrupt: a name is empty or holds a NUL byte")
			}
			names = append(names, name)
		}
	}
}

// NameRecords gives each record the name that its GUID stands for.
func NameRecords(records []Record, section []byte) error {
	names, err := ReadNames(section)
	if err != nil {
		return err
	}
	byHash := make(map[uint64]int32, len(names))
	for i, name := range names {
		byHash[NameHash(name)] = int32(i)
	}
	for i := range records {
		at, found := byHash[records[i].GUID]
		if !found {
			return fmt.Errorf("the name section is corrupt: it lacks the name of function %d, whose MD5 starts with %#016x", i+1, records[i].GUID)
		}
		records[i].Name = names[at]
	}
	return nil
}

// ReadBuildIDs decodes a section of build ids. Only raw version 7 may leave out their padding.
func ReadBuildIDs(section []byte, bigEndian bool) ([]string, error) {
	var ids []string
	c := cursor.New("the list of build ids", section)
	for c.BigEndian = bigEndian; c.Len() > 0; {
		id := c.Bytes(c.U64())
		if len(id) == 0 {
			c.Failf("an id is empty")
		}
		if len(section)%8 == 0 {
			c.Align(8)
		}
		ids = append(ids, hex.EncodeToString(id))
	}
	return ids, c.Err()
}
