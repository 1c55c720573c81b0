package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// repository makes the working directory a repository, and returns a function
// that commits all in it under a tag.
func repository(t *testing.T) (commit func(tag string)) {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	do := func(args ...string) {
		t.Helper()
		_, err := git(t.Context(), ".", "", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
		must(t, err)
	}
	do("init")
	return func(tag string) {
		t.Helper()
		do("add", ".")
		do("commit", "--allow-empty", "-m", tag)
		do("tag", tag)
	}
}

func TestARevisionIsReadFromGitAndNotFromTheWorkTree(t *testing.T) {
	commit := repository(t)
	const dir = "game [1]/协议"
	commit("empty")
	write(t, "other", "not a schema")
	write(t, dir, "import \"sub/b c.proto\"; message A { B b = 1; }\nfile sub/b c.proto\nmessage B { int32 b = 1; } message C { int32 c = 1; }")
	commit("v1")
	expect(t, Config{Dir: dir, Against: "HEAD"})

	write(t, dir, "import \"sub/b c.proto\"; message A { B b = 1; }\nfile sub/b c.proto\nmessage B { string b = 1; }")
	commit("other")
	t.Setenv("GIT_DIR", ".git") // as in a hook
	expect(t, Config{Dir: dir, Against: "HEAD~1"}, "field-type", "message-removed")
	expect(t, Config{Dir: dir, Against: "git:other"})
	if got, want := run(t, Config{Dir: dir, Against: "v1"}).Findings[1].At.String(), "v1:"+filepath.Join(dir, "sub", "b c.proto")+":3"; got != want {
		t.Errorf("the removed message is at %s, want %s", got, want)
	}
	if r := run(t, Config{Dir: dir, Against: "empty"}); r.Failure != nil || !strings.Contains(r.summary, "not compared") {
		t.Errorf("for a new folder: %v, %q", r.Failure, r.summary)
	}
}

func TestARevisionBringsItsLocksRetiredNumbers(t *testing.T) {
	commit := repository(t)
	expect(t, Config{Dir: write(t, ".", "message A { int32 a = 1; }"), WriteLock: true})
	expect(t, Config{Dir: write(t, ".", "message A {}"), WriteLock: true, AcceptBreaking: true}, "field-removed")
	commit("v2")
	expect(t, Config{Dir: write(t, ".", "message A { int32 b = 1; }"), Against: "v2"}, "field-number-reused")
}

func TestARevisionIsOnlyEverText(t *testing.T) {
	commit := repository(t)
	write(t, "pb", "message A {}")
	commit("v1")
	for _, revision := range []string{"v2", "git:", "--all", "git:--output=made", "v1; touch made", "$(touch made)", "v1..v1", "^v1", "v1:pb", "v1\nv1"} {
		if _, err := Run(t.Context(), Config{Dir: "pb", Against: revision}); err == nil || !strings.Contains(err.Error(), "cannot find the revision") {
			t.Errorf("%q: got %v", revision, err)
		}
	}
	if files, _ := os.ReadDir("pb"); len(files) != 1 {
		t.Errorf("the folder now holds %v", files)
	}
}
