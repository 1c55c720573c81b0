using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;

namespace Evenstep.Tests
{
    /// <summary>States what a game's source can rely on in a type, as facts that only a break takes away.</summary>
    internal static class Surface
    {
        private const BindingFlags Own = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly;

        public static IEnumerable<string> Of(Type type) => Facts(type).Select(fact => $"{Name(type)} {fact}");

        private static IEnumerable<string> Facts(Type type)
        {
            if (type.BaseType == typeof(MulticastDelegate))
            {
                MethodInfo invoke = type.GetMethod("Invoke")!;
                yield return $"is a delegate{Bounds(type.GetGenericArguments())}: {Signature(invoke, invoke.GetParameters().Length)}";
                yield break;
            }
            string kind = type.IsEnum ? "an enum of " + Name(Enum.GetUnderlyingType(type)) : type.IsInterface ? "an interface" : type.IsValueType ? "a struct" : "a class";
            yield return $"is {kind}{(Has(type.CustomAttributes, "IsByRefLike") ? " on the stack" : "")}{Bounds(type.GetGenericArguments())}";
            for (Type? above = type.BaseType; type.IsClass && above != null && above != typeof(object); above = above.BaseType) yield return "extends " + Name(above);
            // What the runtime's own base types implement differs between .NET and Mono.
            foreach (Type face in type.GetInterfaces().Except(type.BaseType?.GetInterfaces() ?? Type.EmptyTypes).Where(face => face.IsVisible)) yield return "implements " + Name(face);

            bool open = type.IsInterface || !type.IsSealed && type.GetConstructors(Own).Any(Visible);
            if (open)
            {
                var required = type.GetInterfaces().Where(_ => type.IsInterface).Append(type)
                    .SelectMany(one => one.GetMethods(Own & ~BindingFlags.DeclaredOnly)).Where(method => method.IsAbstract);
                yield return $"is derived from with [{string.Join(", ", required.Select(method => $"{method.Name}/{method.GetParameters().Length}").OrderBy(name => name, StringComparer.Ordinal))}]";
            }
            foreach (FieldInfo field in type.GetFields(Own).Where(field => !field.IsSpecialName && (field.IsPublic || open && (field.IsFamily || field.IsFamilyOrAssembly))))
            {
                string text = $"{(field.IsPublic ? "" : "protected ")}{(field.IsStatic ? "static " : "")}{field.Name}: {Name(field.FieldType)}";
                bool pinned = field.IsLiteral && !field.Name.EndsWith("Version");
                yield return pinned ? $"{text} = {Convert.ToString(field.GetRawConstantValue(), CultureInfo.InvariantCulture)}" : text;
                if (!field.IsLiteral && !field.IsInitOnly) yield return field.Name + " can be set";
            }
            foreach (MethodBase method in type.GetMembers(Own).OfType<MethodBase>().Where(method => method.IsPublic || open && Visible(method)))
            {
                if (method is MethodInfo info && info.GetBaseDefinition().DeclaringType != type) continue;
                ParameterInfo[] all = method.GetParameters();
                for (int count = all.Count(one => !one.IsOptional); count <= all.Length; count++) yield return Signature(method, count);
                if (open && !type.IsInterface && method.IsVirtual && !method.IsFinal) yield return Signature(method, all.Length) + " can be overridden";
            }
        }

        private static bool Visible(MethodBase method) => method.IsPublic || method.IsFamily || method.IsFamilyOrAssembly;

        private static bool Has(IEnumerable<CustomAttributeData> attributes, string name) => attributes.Any(one => one.AttributeType.Name == name + "Attribute");

        // With the parameters' names, which a caller may use.
        private static string Signature(MethodBase method, int count)
        {
            var parameters = method.GetParameters().Take(count).Select(one =>
                $"{(Has(one.CustomAttributes, "ParamArray") ? "params " : one.IsOut ? "out " : one.IsIn ? "in " : "")}{Name(one.ParameterType)} {one.Name}");
            Type[] generic = method.IsGenericMethod ? method.GetGenericArguments() : Type.EmptyTypes;
            return (method.IsPublic ? "" : "protected ") + (method.IsStatic ? "static " : "") + method.Name + Arguments(generic)
                + $"({(Has(method.CustomAttributes, "Extension") ? "this " : "")}{string.Join(", ", parameters)})"
                + (method is MethodInfo info ? ": " + Name(info.ReturnType) : "") + Bounds(generic);
        }

        private static string Bounds(Type[] parameters) => string.Concat(parameters.Select(one =>
        {
            var bounds = one.GetGenericParameterConstraints().Select(Name).Append(one.GenericParameterAttributes.ToString()).Where(bound => bound != "None").ToArray();
            return bounds.Length == 0 ? "" : $" where {one.Name}: {string.Join(", ", bounds)}";
        }));

        private static string Arguments(Type[] types) => types.Length == 0 ? "" : $"<{string.Join(", ", types.Select(Name))}>";

        private static string Name(Type type)
        {
            if (type.IsGenericParameter) return type.Name;
            if (type.GetElementType() is Type element) return Name(element) + type.Name.Substring(element.Name.Length);
            string full = (type.IsGenericType ? type.GetGenericTypeDefinition() : type).FullName!;
            return Regex.Replace(full, @"^System\.(\w+\.)*|`\d+", "") + Arguments(type.GetGenericArguments());
        }
    }
}
