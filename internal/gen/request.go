package gen

import (
	"fmt"
	"slices"

	"github.com/bufbuild/protocompile/protoutil"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// optionOnlyImports have no Go package and matter to nothing that we generate.
var optionOnlyImports = []string{
	optionsFile,
	"google/protobuf/cpp_features.proto",
	"google/protobuf/java_features.proto",
}

// pluginRequest returns what protoc would send a plugin, had the schema never
// used Evenstep's options. Generated code then needs no package for them.
func (s *schema) pluginRequest() (*pluginpb.CodeGeneratorRequest, error) {
	req := &pluginpb.CodeGeneratorRequest{}
	seen := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(f protoreflect.FileDescriptor) {
		if seen[f.Path()] || slices.Contains(optionOnlyImports, f.Path()) {
			return
		}
		seen[f.Path()] = true
		for i := range f.Imports().Len() {
			add(f.Imports().Get(i).FileDescriptor)
		}
		file := proto.CloneOf(protoutil.ProtoFromFileDescriptor(f))
		stripImports(file)
		stripOptions(file.ProtoReflect())
		req.ProtoFile = append(req.ProtoFile, file)
	}
	for _, f := range s.files {
		add(f)
		req.FileToGenerate = append(req.FileToGenerate, f.Path())
	}

	// Plugins expect custom options as they come off the wire, not as the
	// compiler's dynamic values.
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(req)
	if err == nil {
		err = proto.Unmarshal(encoded, req)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding the schema: %w", err)
	}
	return req, nil
}

func stripImports(file *descriptorpb.FileDescriptorProto) {
	all, public, weak := file.Dependency, file.PublicDependency, file.WeakDependency
	file.Dependency, file.PublicDependency, file.WeakDependency = nil, nil, nil
	for i, name := range all {
		if slices.Contains(optionOnlyImports, name) {
			continue
		}
		index := int32(len(file.Dependency))
		file.Dependency = append(file.Dependency, name)
		if slices.Contains(public, int32(i)) {
			file.PublicDependency = append(file.PublicDependency, index)
		}
		if slices.Contains(weak, int32(i)) {
			file.WeakDependency = append(file.WeakDependency, index)
		}
	}
}

// stripOptions removes Evenstep's options from a descriptor and all within it.
func stripOptions(d protoreflect.Message) {
	for field, value := range d.Range {
		switch {
		case isOurs(field):
			d.Clear(field)
		case field.Message() == nil || field.IsExtension() || field.Name() == "source_code_info":
		case field.IsList():
			for i := range value.List().Len() {
				stripOptions(value.List().Get(i).Message())
			}
		default:
			stripOptions(value.Message())
			if field.Name() == "options" && proto.Size(value.Message().Interface()) == 0 {
				d.Clear(field)
			}
		}
	}
}
