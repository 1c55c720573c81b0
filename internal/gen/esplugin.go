package gen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/pluginpb"
)

const (
	esPlugin  = "protoc-gen-es"
	esInstall = "`npm install --save-dev --save-exact @bufbuild/protoc-gen-es@2.13.0`"
)

var errNoESPlugin = errors.New("TypeScript output needs " + esPlugin + ", which is in no node_modules/.bin " +
	"above the output folder or the working directory, nor on PATH; run " + esInstall + " in your web project")

// findESPlugin prefers a project's own copy, whose version the project pins.
func findESPlugin(out string) (string, error) {
	for _, start := range []string{out, "."} {
		dir, err := filepath.Abs(start)
		if err != nil {
			return "", err
		}
		for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
			if found, err := exec.LookPath(filepath.Join(dir, "node_modules", ".bin", esPlugin)); err == nil {
				return found, nil
			}
		}
	}
	if found, err := exec.LookPath(esPlugin); err == nil {
		return found, nil
	}
	return "", errNoESPlugin
}

// runESPlugin returns the plugin's output by file name.
func runESPlugin(ctx context.Context, program string, req *pluginpb.CodeGeneratorRequest) (map[string]string, error) {
	req.Parameter = proto.String("target=ts,import_extension=js")
	input, err := proto.Marshal(req)
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	var response pluginpb.CodeGeneratorResponse
	if err == nil {
		err = proto.Unmarshal(output, &response)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s failed (%w); it needs Node 20 or later, and %s reinstalls it\n%s",
			program, err, esInstall, strings.TrimSpace(stderr.String()))
	case response.Error != nil:
		return nil, fmt.Errorf("%s: %s", esPlugin, response.GetError())
	}
	files := map[string]string{}
	for _, file := range response.File {
		files[file.GetName()] = file.GetContent()
	}
	return files, nil
}
