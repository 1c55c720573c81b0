// Command meta gives each file and folder of the Unity package its .meta file,
// without which Unity ignores it, and removes those that have lost theirs. A
// new GUID is a hash of the path; an existing file is never changed.
package main

//go:generate go run ../../../../cmd/evenstep gen ../../../../examples/chat/pb --cs-out ../../Evenstep/Samples~/Chat/Gen
//go:generate go run . ../../Evenstep

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
)

var importers = map[string]string{
	".cs":     "MonoImporter",
	".asmdef": "AssemblyDefinitionImporter",
	".json":   "PackageManifestImporter",
	".md":     "TextScriptImporter",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("meta takes the package's folder")
	}
	root := os.Args[1]
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		file := filepath.Join(root, name)
		switch owner, isMeta := strings.CutSuffix(file, ".meta"); {
		case err != nil || strings.HasPrefix(d.Name(), ".") || strings.HasSuffix(name, "~"):
			return err
		case isMeta && missing(owner):
			return os.Remove(file)
		case !isMeta && missing(file+".meta"):
			return os.WriteFile(file+".meta", meta(name, d.IsDir()), 0o666)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func missing(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func meta(name string, folder bool) []byte {
	guid := sha256.Sum256([]byte("com.evenstep.client/" + name))
	text := fmt.Appendf(nil, "fileFormatVersion: 2\nguid: %x\n", guid[:16])
	if folder {
		text = append(text, "folderAsset: yes\n"...)
	}
	importer, ok := importers[path.Ext(name)]
	if !ok {
		importer = "DefaultImporter"
	}
	return fmt.Appendf(text, "%s:\n  externalObjects: {}\n  userData:\n  assetBundleName:\n  assetBundleVariant:\n", importer)
}
