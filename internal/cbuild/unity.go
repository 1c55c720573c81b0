package cbuild

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

// unityMeta returns import settings that give a plugin to its platform alone,
// and on a desktop to that editor too.
func (p platform) unityMeta() string {
	entry := func(key string, enabled int, settings ...string) string {
		text := fmt.Sprintf("  - first:\n      %s\n    second:\n      enabled: %d\n      settings:", key, enabled)
		if len(settings) == 0 {
			text += " {}"
		}
		for _, s := range settings {
			text += "\n        " + s
		}
		return text + "\n"
	}
	const initialized = "DefaultValueInitialized: true"
	cpu, data := "CPU: "+p.unityCPU, entry("Any: ", 0)
	switch p.goos {
	case "android":
		data += entry("Android: Android", 1, cpu, "Is16KbAligned: true") + entry("Editor: Editor", 0, initialized)
	case "ios":
		data += entry("Editor: Editor", 0, initialized) + entry("iPhone: iOS", 1, cpu, "FrameworkDependencies: CoreFoundation;Security;")
	default:
		names := map[string][2]string{"linux": {"Linux", "Linux64"}, "windows": {"Windows", "Win64"}, "darwin": {"OSX", "OSXUniversal"}}[p.goos]
		data += entry("Editor: Editor", 1, cpu, initialized, "OS: "+names[0]) + entry("Standalone: "+names[1], 1, cpu)
	}
	guid := sha256.Sum256([]byte("evenstep/" + p.unityFolder))
	return fmt.Sprintf(`fileFormatVersion: 2
guid: %x
PluginImporter:
  externalObjects: {}
  serializedVersion: 2
  iconMap: {}
  executionOrder: {}
  defineConstraints: []
  isPreloaded: 0
  isOverridable: 0
  isExplicitlyReferenced: 0
  validateReferences: 1
  platformData:
%s  userData:
  assetBundleName:
  assetBundleVariant:
`, guid[:16], data)
}

// writeMeta keeps settings that are there: Unity or the user may have changed them.
func writeMeta(name, text string) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return wasmbuild.WriteFile(name, []byte(text))
}
