package main

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// stamp is the time of every file, so that the same source gives the same archive.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// contents holds an archive's files by their paths.
type contents map[string][]byte

// add takes a file, or a folder with all that is in it.
func (c contents) add(as, from string) error {
	return filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			c[path.Join(as, filepath.ToSlash(strings.TrimPrefix(name, from)))], err = os.ReadFile(name)
		}
		return err
	})
}

func modeOf(name string) fs.FileMode {
	if name == "evenstep" || name == "evenstep.exe" {
		return 0o755
	}
	return 0o644
}

// pack writes a zip or a gzipped tar, by its name, whose files are in the folder top.
func (r *release) pack(name, top string, c contents) error {
	file, err := os.Create(filepath.Join(r.out, name))
	if err != nil {
		return err
	}
	write := c.writeTar
	if path.Ext(name) == ".zip" {
		write = c.writeZip
	}
	if err := errors.Join(write(file, top), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	r.wrote(name)
	return nil
}

func (c contents) writeTar(w io.Writer, top string) error {
	zipper := gzip.NewWriter(w)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		header := &tar.Header{Name: top + "/" + name, Mode: int64(modeOf(name)), Size: int64(len(c[name])), ModTime: stamp}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(c[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipper.Close())
}

func (c contents) writeZip(w io.Writer, top string) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		header := &zip.FileHeader{Name: top + "/" + name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(modeOf(name))
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(c[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
