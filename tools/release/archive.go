package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// member is a file or a symbolic link in an archive.
type member struct {
	name, linkTo string
	data         []byte
	executable   bool
}

// fixedTime makes the archives of one commit the same whenever they are built.
var fixedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (m member) mode() fs.FileMode {
	if m.executable || m.linkTo != "" {
		return 0o755
	}
	return 0o644
}

func tarOf(top string, members []member) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	for _, m := range members {
		header := &tar.Header{Name: top + "/" + m.name, Mode: int64(m.mode()), Size: int64(len(m.data)), ModTime: fixedTime}
		if m.linkTo != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, m.linkTo
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return out.Bytes(), err
}

func zipOf(top string, members []member) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: top + "/" + m.name, Method: zip.Deflate, Modified: fixedTime}
		header.SetMode(m.mode())
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(m.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
