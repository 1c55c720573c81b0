package scaffold

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// addClient gives the page the TypeScript client as a file that npm installs.
// It holds source, since compiling that would need Node.
func (p Project) addClient(root string) error {
	const manifest, inCheckout = "web/package.json", `"@evenstep/client": "*"`
	if !bytes.Contains(p[manifest], []byte(inCheckout)) {
		return errors.New("the template's " + manifest + " lacks " + inCheckout)
	}
	p[manifest] = bytes.Replace(p[manifest], []byte(inCheckout), []byte(`"@evenstep/client": "file:evenstep-client.tgz"`), 1)

	sdk := filepath.Join(root, "sdk", "ts")
	sources, err := readTree(filepath.Join(sdk, "src"))
	if err != nil {
		return err
	}
	files := Project{}
	for name, content := range sources {
		files["src/"+name] = content
	}
	for _, name := range []string{"package.json", "LICENSE"} {
		if files[name], err = os.ReadFile(filepath.Join(sdk, name)); err != nil {
			return err
		}
	}

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	err = errors.Join(archive.Close(), zipper.Close())
	p["web/evenstep-client.tgz"] = packed.Bytes()
	return err
}
