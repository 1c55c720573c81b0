using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.RegularExpressions;
using Evenstep.Battles;
using Evenstep.Native;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class BindingTests
    {
        private static readonly string Header = Path.Combine(Environment.GetEnvironmentVariable("EVENSTEP_ROOT")!, "sdk/c/evenstep.h");

        public static void ACCompilerAgreesOnEverySizeOffsetAndConstant()
        {
            var c = new StringBuilder($"#include \"{Header}\"\n");
            void Assert(string left, object right) => c.Append($"_Static_assert({left} == {right}, \"{left}\");\n");
            foreach (Type type in typeof(Abi).GetNestedTypes().Where(type => !type.IsEnum))
            {
                string name = "evenstep_" + Snake(type.Name);
                Assert($"sizeof({name})", Marshal.SizeOf(type));
                Assert($"sizeof({name})", typeof(Interop).GetMethod("SizeOf")!.MakeGenericMethod(type).Invoke(null, null)!);
                foreach (FieldInfo field in type.GetFields())
                {
                    Assert($"offsetof({name}, {Snake(field.Name)})", Marshal.OffsetOf(type, field.Name));
                    Assert($"sizeof((({name} *)0)->{Snake(field.Name)})", Marshal.SizeOf(Underlying(field.FieldType)));
                }
            }
            var groups = new[]
            {
                (typeof(Abi), ""), (typeof(Abi.Status), ""), (typeof(Abi.EventKind), "Event"), (typeof(MessageClass), ""),
                (typeof(BattlePhase), ""), (typeof(EventStatus), ""), (typeof(Fate), "Fate"), (typeof(Ending), "Ending"), (typeof(PeerPath), "Path"),
            };
            foreach (var (type, prefix) in groups)
            {
                foreach (FieldInfo constant in type.GetFields().Where(field => field.IsLiteral))
                    Assert("EVENSTEP_" + Snake(constant.Name == "Version" ? "AbiVersion" : prefix + constant.Name).ToUpperInvariant(), constant.GetRawConstantValue()!);
            }
            Equal((0, true), (Compile(c.ToString()), c.ToString().Split('\n').Length > 300));
        }

        public static void EveryFunctionIsBlittableAndAsInTheHeader()
        {
            string header = File.ReadAllText(Header);
            var widths = new[] { ("uint16_t", "UInt16"), ("uint32_t", "UInt32"), ("size_t", "IntPtr") };
            string Width(string c) => c.Contains("*") ? "IntPtr" : widths.FirstOrDefault(w => c.Trim().StartsWith(w.Item1)).Item2 ?? "UInt64";
            foreach (MethodInfo function in typeof(Abi).GetMethods(BindingFlags.Public | BindingFlags.Static))
            {
                var declared = Regex.Match(header, $@"EVENSTEP_API \w+ {function.Name}\((.*)\);");
                True(declared.Success, $"{function.Name} is in the header");
                var types = function.GetParameters().Select(parameter => parameter.ParameterType).ToArray();
                Equal(string.Join(" ", declared.Groups[1].Value.Split(',').Where(c => c != "void").Select(Width)),
                    string.Join(" ", types.Select(type => type.IsByRef ? "IntPtr" : type.Name)), function.Name);
                True(types.All(type => IsBlittable(type.GetElementType() ?? type)), $"{function.Name} is blittable");
                Marshal.Prelink(function);
            }
        }

        public static void AnotherInterfaceIsRefused()
        {
            Library.Require(Abi.Version + 1);
            True(Throws<NotSupportedException>(() => Library.Require(0x00020000)).Message.Contains("2.0, and this package needs 1.0"), "it names both");
            Throws<NotSupportedException>(() => Library.Require(Abi.Version - 1));
        }

        public static void BadOptionsThrowAtOnce()
        {
            Throws<ArgumentException>(() => NativeClient.Create(new ClientOptions("gopher://127.0.0.1:1", 1)));
            Throws<ArgumentException>(() => NativeClient.Create(new ClientOptions("tcp://127.0.0.1:1\0", 1)));
            var options = new ClientOptions("tls://127.0.0.1:1", 1);
            Throws<ArgumentException>(() => NativeClient.Create(options, new NativeOptions { ServerKey = new byte[31] }));
            Throws<ArgumentException>(() => NativeClient.Create(options, new NativeOptions { TlsRoots = "" }));
            Throws<NotSupportedException>(() => new Client(options).NativeStats());
            options.ValidateCertificate = (_, _, _, _) => false;
            Throws<ArgumentException>(() => NativeClient.Create(options));
        }

        public static void DisposeEndsEveryHandle()
        {
            var stage = new Stage();
            stage.Until(() => Library.Held == 0);
            Simulation simulation = Simulation.BuiltIn();
            ulong program = simulation.Handle;
            IDisposable[] all = { stage.Connected(), simulation.Offline(BattleTests.Fight, new Setup(1, 1)), simulation };
            Equal(3, Library.Held);
            foreach (IDisposable each in all.Concat(all)) each.Dispose();
            stage.Until(() => Library.Held == 0);
            Equal(Abi.Status.EHandle, Abi.evenstep_program_release(program));
        }

#if MONO
        // It is how Unity's editor reloads scripts.
        public static void UnloadingADomainEndsItsHandles()
        {
            AppDomain domain = AppDomain.CreateDomain("scripts");
            domain.DoCallBack(() => AppDomain.CurrentDomain.SetData("program", Simulation.BuiltIn().Handle));
            var (program, info) = ((ulong)domain.GetData("program"), new Abi.ProgramInfo { Size = Interop.SizeOf<Abi.ProgramInfo>() });
            Equal(Abi.Status.Ok, Abi.evenstep_program_get_info(program, ref info));
            AppDomain.Unload(domain);
            Equal(Abi.Status.EHandle, Abi.evenstep_program_get_info(program, ref info));
        }
#endif

        // Go and the runtime both handle SIGSEGV.
        public static void ANullReferenceIsStillAnException()
        {
            Simulation.BuiltIn().Dispose();
            Throws<NullReferenceException>(() => Equal(0, Environment.GetEnvironmentVariable("EVENSTEP_UNSET")!.Length));
            GC.Collect();
        }

        private static string Snake(string name) => Regex.Replace(name, "(?<!^)([A-Z]|(?<=[a-z])[0-9])", "_$1").ToLowerInvariant();

        private static Type Underlying(Type type) => type.IsEnum ? Enum.GetUnderlyingType(type) : type;

        private static bool IsBlittable(Type type) => Underlying(type).IsPrimitive
            ? type != typeof(bool) && type != typeof(char)
            : type.IsValueType && type.GetFields().All(field => IsBlittable(field.FieldType));

        private static int Compile(string source)
        {
            using Process gcc = Process.Start(new ProcessStartInfo("gcc", "-std=c11 -fsyntax-only -x c -") { UseShellExecute = false, RedirectStandardInput = true })!;
            gcc.StandardInput.Write(source);
            gcc.StandardInput.Close();
            gcc.WaitForExit();
            return gcc.ExitCode;
        }
    }
}
