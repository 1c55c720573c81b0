using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace Evenstep.Tests
{
    /// <summary>Enough JSON for the vectors and the server's greeting. A member that is left out reads as empty or 0.</summary>
    internal sealed class Json
    {
        private readonly Dictionary<string, Json> members = new Dictionary<string, Json>();

        public List<Json> Items { get; } = new List<Json>();
        public string Text { get; private set; } = "";
        public ulong Number => Text == "" ? 0 : ulong.Parse(Text);
        public bool Bool => Text == "true";
        public byte[] Bytes => Check.Unhex(Text);

        public Json this[string name] => members.TryGetValue(name, out var member) ? member : new Json();

        public static Json Parse(string text) =>
            Read(new Queue<string>(Regex.Matches(text, @"""(\\.|[^""\\])*""|[\[\]{}]|[\w.+-]+").Cast<Match>().Select(match => match.Value)));

        private static Json Read(Queue<string> tokens)
        {
            var value = new Json();
            string token = tokens.Dequeue();
            if (token != "{" && token != "[") return new Json { Text = token[0] == '"' ? Regex.Unescape(token.Substring(1, token.Length - 2)) : token };
            while (tokens.Peek() != "}" && tokens.Peek() != "]")
            {
                if (token == "{") value.members[Read(tokens).Text] = Read(tokens);
                else value.Items.Add(Read(tokens));
            }
            tokens.Dequeue();
            return value;
        }
    }
}
