package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/gen"
)

func newGenCommand() *cobra.Command {
	var (
		config gen.Config
		check  bool
	)
	cmd := &cobra.Command{
		Use:   "gen DIR",
		Short: "Generate Go, TypeScript and C# from a folder of .proto files",
		Long: `Generate Go, TypeScript and C# from every .proto file under DIR.

Imports are relative to DIR; "evenstep/options.proto" and protobuf's well-known
types are built in. Go and C# need no other tool. TypeScript needs protoc-gen-es.
Files that gen wrote earlier and that no longer have a source are removed.`,
		Example: `  evenstep gen pb
  evenstep gen schema --go-out pb --ts-out web/src/gen --doc-out PROTOCOL.md
  evenstep gen pb --cs-out Assets/Gen
  evenstep gen pb --check`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("gen takes one folder of .proto files, as in `evenstep gen pb`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Dir = args[0]
			config.Warn = func(text string) { warn(cmd, "%s", text) }
			changes, err := gen.Plan(cmd.Context(), config)
			if err != nil {
				return err
			}
			if check {
				return changes.Check()
			}
			if err := changes.Apply(); err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), changes.Summary())
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.GoOut, "go-out", "", "write Go under this `folder` (default: beside the .proto files)")
	flags.StringVar(&config.TSOut, "ts-out", "", "write TypeScript under this `folder` (default: none)")
	flags.StringVar(&config.CSOut, "cs-out", "", "write C# under this `folder` (default: none)")
	flags.StringVar(&config.CSNamespace, "cs-namespace", "", "put the C# namespaces inside this `namespace`, apart from protoc's")
	flags.StringVar(&config.DocOut, "doc-out", "", "write a protocol reference in Markdown to this `file` (default: none)")
	flags.StringVar(&config.WiresharkOut, "wireshark-out", "", "write a Wireshark dissector in Lua to this `file` (default: none)")
	flags.StringVar(&config.WireOut, "wire-out", "", "write Evenstep's own errors into this `folder`")
	flags.Lookup("wire-out").Hidden = true
	flags.BoolVar(&check, "check", false, "write nothing, and fail if a generated file is out of date")
	flags.BoolVar(&config.System, "system", false, "generate Evenstep's own messages")
	flags.Lookup("system").Hidden = true
	return cmd
}
