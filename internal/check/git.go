package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/internal/check/contract"
)

var errNoRevision = errors.New("git cannot find the revision")

// export copies the schema that dir held at a revision into the folder to, and
// returns how many .proto files that is.
func export(ctx context.Context, dir, revision, to string) (sources int, err error) {
	if revision == "" || revision[0] == '-' || revision[0] == '^' {
		return 0, fmt.Errorf("%w %q: name a branch, a tag or a commit", errNoRevision, revision)
	}
	commit, err := git(ctx, dir, "", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return 0, fmt.Errorf("%w %q (%w); in a shallow clone, fetch it first", errNoRevision, revision, err)
	}
	id := strings.TrimSpace(string(commit))
	listing, err := git(ctx, dir, "", "ls-tree", "-r", "-z", "--name-only", id, "--", ".")
	if err != nil {
		return 0, fmt.Errorf("listing the revision %q: %w", revision, err)
	}
	var names []string
	var wanted strings.Builder
	for name := range strings.SplitSeq(string(listing), "\x00") {
		if strings.HasSuffix(name, ".proto") {
			sources++
		} else if name != contract.LockName {
			continue
		}
		if !filepath.IsLocal(name) || strings.ContainsAny(name, "\r\n") {
			return 0, fmt.Errorf("the revision %q has the file %q, whose name cannot be used", revision, name)
		}
		names = append(names, name)
		fmt.Fprintf(&wanted, "%s:./%s\n", id, name)
	}
	blobs, err := git(ctx, dir, wanted.String(), "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return 0, fmt.Errorf("reading the revision %q: %w", revision, err)
	}
	for _, name := range names {
		header, rest, _ := bytes.Cut(blobs, []byte("\n"))
		size, err := strconv.Atoi(strings.TrimPrefix(string(header), "blob "))
		if err != nil || size >= len(rest) {
			return 0, fmt.Errorf("cannot read %q in the revision %q: it is not in this clone, or is a link that leaves it", name, revision)
		}
		path := filepath.Join(to, filepath.FromSlash(name))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, rest[:size], 0o600)); err != nil {
			return 0, err
		}
		blobs = rest[size+1:]
	}
	return sources, nil
}

func git(ctx context.Context, dir, input string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	// In a hook, GIT_DIR would make git take dir for the top of the work tree.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	// A partial clone would fetch what it lacks; older gits know only the second.
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		first, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = errors.New(strings.TrimPrefix(first, "fatal: "))
	}
	return out, err
}
