using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Text;
using Evenstep.Proto;

namespace Evenstep.Tests
{
    /// <summary>Describes and fills generated messages through their public properties, as test/oracle does in Go.</summary>
    internal static class Shapes
    {
        public static string Describe(object value) => value switch
        {
            ProtoMessage m => "{" + string.Concat(Fields(m).Select(f => $"{f.Name.ToLowerInvariant()}[{string.Join(",", Items(m, f))}]").OrderBy(s => s, StringComparer.Ordinal)) + "}",
            string text => "x" + Check.Hex(Encoding.UTF8.GetBytes(text)),
            ReadOnlyMemory<byte> bytes => "x" + Check.Hex(bytes.Span),
            float number => Describe((double)number),
            double number => double.IsNaN(number) ? "nan" : Describe(BitConverter.DoubleToInt64Bits(number)),
            Enum choice => Describe(Convert.ToInt32(choice)),
            _ => FormattableString.Invariant($"{value}").ToLowerInvariant(),
        };

        public static object Random(Type type, Random random, int depth)
        {
            T Pick<T>(params T[] choices) => choices[random.Next(choices.Length)];
            var bytes = new byte[Pick(8, 9, 200)];
            random.NextBytes(bytes);
            long bits = Pick(0, 1, -1, long.MinValue, int.MinValue, int.MaxValue, BitConverter.ToInt64(bytes, 0) >> random.Next(64));
            double number = Pick(0, -0.0, double.NaN, double.NegativeInfinity, random.NextDouble(), BitConverter.ToDouble(bytes, 0));
            if (type.IsEnum) return Enum.ToObject(type, (int)bits);
            object? scalar = new object[]
            {
                bits, (int)bits, (uint)bits, (ulong)bits, bits % 2 != 0, number, (float)number, new ReadOnlyMemory<byte>(bytes, 0, Pick(0, bytes.Length)),
                string.Concat(Enumerable.Repeat(Pick("a", "\0", "é", "客满", "😀"), Pick(0, 1, 70))),
            }.FirstOrDefault(candidate => candidate.GetType() == type);
            if (scalar != null) return scalar;
            var message = (ProtoMessage)Activator.CreateInstance(type)!;
            foreach (PropertyInfo field in Fields(message).Where(_ => depth > 0 && random.Next(3) > 0))
            {
                object Part(int i) => Random(field.PropertyType.GetGenericArguments()[i], random, depth - 1);
                if (field.CanWrite) field.SetValue(message, Random(field.PropertyType, random, depth - 1));
                while (!field.CanWrite && random.Next(3) > 0)
                {
                    if (field.GetValue(message) is IDictionary map) map[Part(0)] = Part(1);
                    else ((IList)field.GetValue(message)!).Add(Part(0));
                }
            }
            return message;
        }

        private static IEnumerable<PropertyInfo> Fields(ProtoMessage m) => m.GetType().GetProperties().Where(p => p.CanWrite || p.PropertyType.IsGenericType);

        private static IEnumerable<string> Items(ProtoMessage m, PropertyInfo field)
        {
            object? value = field.GetValue(m);
            if (value == null) return new[] { "unset" };
            if (value is IDictionary map) return map.Keys.Cast<object>().Select(key => Describe(key) + "=" + Describe(map[key]!)).OrderBy(s => s, StringComparer.Ordinal);
            if (value is IList list) return list.Cast<object>().Select(Describe);
            var oneof = m.GetType().GetProperties().FirstOrDefault(p => p.PropertyType.Name.EndsWith("OneofCase") && Enum.IsDefined(p.PropertyType, field.Name));
            bool unset = oneof != null ? oneof.GetValue(m)!.ToString() != field.Name : m.GetType().GetProperty("Has" + field.Name)?.GetValue(m) is false;
            return unset ? new[] { "unset", Describe(value) } : new[] { Describe(value) };
        }
    }
}
