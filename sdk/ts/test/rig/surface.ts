// States what a game can rely on in a package, as facts that only a break takes away.
//
// A fact starts with a path: `.name` is a member, `(0)` a parameter, `()` a result, `<0>` a type
// argument and `|2` or `&1` a part of a union or an intersection. Types that no entry point exports
// are spelt out where they are used, since their names are not promised.

import ts from "typescript";

/** Whether the game supplies the value. Only then does a new required member break it. */
type Supplied = boolean;

/** @param entries The file of each entry point, by name. */
export function surface(program: ts.Program, entries: ReadonlyMap<string, string>): Set<string> {
  const checker = program.getTypeChecker();
  const facts = new Set<string>();
  const names = new Map<ts.Symbol, string>();
  const described = new Set<string>();
  const open = new Set<ts.Symbol | ts.Type>();

  const isForeign = ({ declarations = [] }: ts.Symbol) =>
    declarations.length > 0 && declarations.every((node) => node.getSourceFile().isDeclarationFile);
  const modifiers = (node: ts.Declaration | undefined) => (node ? ts.getCombinedModifierFlags(node) : ts.ModifierFlags.None);
  const isHidden = (node: ts.Declaration | undefined) =>
    node !== undefined && (!!(modifiers(node) & ts.ModifierFlags.Private) || ts.getJSDocTags(node).some((tag) => tag.tagName.text === "internal"));
  const isObject = (type: ts.Type): boolean => (type.isIntersection() ? type.types.every(isObject) : !!(type.flags & ts.TypeFlags.Object));

  function plain(type: ts.Type): string {
    const expand = type.aliasSymbol && !isForeign(type.aliasSymbol) ? ts.TypeFormatFlags.InTypeAlias : ts.TypeFormatFlags.None;
    return checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation | expand);
  }

  /** The checker orders a union by when it first met each member, which unrelated changes affect. */
  function rank(type: ts.Type): string {
    if (type.isIntersection()) return type.types.map(rank).join();
    const symbol = type.getSymbol();
    return `${symbol?.name ?? ""} ${String(symbol?.declarations?.[0]?.pos ?? 0).padStart(8, "0")}`;
  }

  function state(path: string, type: ts.Type, supplied: Supplied): void {
    facts.add(`${path}: ${refer(path, type, supplied)}`);
  }

  function refer(path: string, type: ts.Type, supplied: Supplied): string {
    const symbol = [type.aliasSymbol, isObject(type) ? type.getSymbol() : undefined].find((s) => s && names.has(s) && s.flags & ts.SymbolFlags.Type);
    if (!symbol) return spell(path, type, supplied);
    describe(symbol, supplied);
    const args = symbol === type.aliasSymbol ? (type.aliasTypeArguments ?? []) : argumentsOf(type);
    return withArguments(path, names.get(symbol) ?? "", args, supplied);
  }

  function argumentsOf(type: ts.Type): readonly ts.Type[] {
    const { target } = type as Partial<ts.TypeReference>;
    const parameters = target?.typeParameters ?? [];
    const args = target ? checker.getTypeArguments(type as ts.TypeReference).slice(0, parameters.length) : [];
    while (args.length > 0 && args.at(-1) === parameters[args.length - 1]?.getDefault()) args.pop();
    return args;
  }

  function withArguments(path: string, name: string, args: readonly ts.Type[], supplied: Supplied): string {
    return args.length === 0 ? name : `${name}<${args.map((arg, i) => refer(`${path}<${i}>`, arg, supplied)).join(", ")}>`;
  }

  function spell(path: string, type: ts.Type, supplied: Supplied): string {
    if (type.isUnion()) {
      let objects = 0;
      const parts = [...type.types].sort((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b))).map((part) => {
        if (!part.isStringLiteral()) return refer(isObject(part) && objects++ > 0 ? `${path}|${objects}` : path, part, supplied);
        // As with an enum, a game must expect new ones.
        facts.add(`${path} may be ${plain(part)}`);
        return "literal";
      });
      return [...new Set(parts)].sort().join(" | ").replace("false | true", "boolean");
    }
    if (!isObject(type)) return type.isIntersection() ? type.types.map((part, i) => refer(`${path}&${i}`, part, supplied)).join(" & ") : plain(type);
    if (checker.isTupleType(type)) {
      for (const [i, element] of argumentsOf(type).entries()) state(`${path}[${i}]`, element, supplied);
      return supplied ? `tuple of ${(type as ts.TupleTypeReference).target.minLength}` : "tuple";
    }
    const symbol = type.getSymbol();
    const isNamed = symbol && symbol.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface);
    if (isNamed && isForeign(symbol)) return withArguments(path, symbol.name, argumentsOf(type), supplied);
    const key = isNamed ? symbol : type;
    if (open.has(key)) return "itself";
    open.add(key);
    members(path, type, supplied);
    open.delete(key);
    return type.getCallSignatures().length > 0 ? "function" : "object";
  }

  function members(path: string, type: ts.Type, supplied: Supplied): void {
    const required: string[] = [];
    for (const member of checker.getPropertiesOfType(type)) {
      const node = member.declarations?.[0];
      if (isForeign(member) || isHidden(node) || /^(#|prototype$)/.test(member.name)) continue;
      // A well-known symbol's name ends in a serial number.
      const name = member.name.replace(/^__(@\w+)@\d+$/, "$1");
      const at = `${path}.${modifiers(node) & ts.ModifierFlags.Protected ? "protected " : ""}${name}`;
      state(at, checker.getTypeOfSymbol(member), supplied);
      if (!(member.flags & ts.SymbolFlags.Optional)) required.push(name);
      const isField = node && (ts.isPropertyDeclaration(node) || ts.isParameter(node));
      if (member.flags & ts.SymbolFlags.SetAccessor || (isField && !(modifiers(node) & ts.ModifierFlags.Readonly))) facts.add(`${at} can be set`);
    }
    for (const index of checker.getIndexInfosOfType(type)) state(`${path}[${plain(index.keyType)}]`, index.type, supplied);
    if (type.getCallSignatures().length > 0) signatures(path, type.getCallSignatures(), supplied);
    else if (supplied) facts.add(`${path} requires [${required.sort().join(", ")}]`);
  }

  function signatures(name: string, overloads: readonly ts.Signature[], supplied: Supplied): void {
    for (const [n, signature] of overloads.entries()) {
      if (isHidden(signature.declaration)) continue;
      const path = n === 0 ? name : `${name}#${n}`;
      typeParameters(path, signature.typeParameters ?? []);
      let least = 0;
      for (const [i, parameter] of signature.parameters.entries()) {
        const node = parameter.valueDeclaration as ts.ParameterDeclaration;
        state(`${path}(${node.dotDotDotToken ? "..." : ""}${i})`, checker.getTypeOfSymbol(parameter), !supplied);
        if (!node.dotDotDotToken && !checker.isOptionalParameter(node)) least = i + 1;
      }
      // A game's own function may be passed more than it takes.
      for (let count = least; !supplied && count <= signature.parameters.length; count++) facts.add(`${path} takes arguments: ${count}`);
      state(`${path}()`, signature.getReturnType(), supplied);
    }
  }

  function typeParameters(path: string, parameters: readonly ts.Type[]): void {
    const least = parameters.filter((parameter) => !parameter.getDefault()).length;
    for (let count = least; count <= parameters.length; count++) if (count > 0) facts.add(`${path} takes type arguments: ${count}`);
    for (const [i, parameter] of parameters.entries()) {
      const [bound, fallback] = [parameter.getConstraint(), parameter.getDefault()];
      state(`${path}<${i}> extends`, bound ?? checker.getUnknownType(), false);
      if (fallback) state(`${path}<${i}> defaults to`, fallback, false);
    }
  }

  function describe(symbol: ts.Symbol, reachedAs: Supplied): void {
    const [name = "", isClass] = [names.get(symbol), !!(symbol.flags & ts.SymbolFlags.Class)];
    // A game only hands back a class's instance.
    const supplied = reachedAs && !isClass;
    if (described.has(`${name} ${supplied}`)) return;
    described.add(`${name} ${supplied}`).add(name);
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    const declared = symbol.declarations?.flatMap((node) => ts.getEffectiveTypeParameterDeclarations(node as ts.DeclarationWithTypeParameters)) ?? [];
    typeParameters(name, declared.map((node) => checker.getTypeAtLocation(node)));
    if (declared.every((node) => node.default)) facts.add(`${name} takes type arguments: 0`);
    if (!type.isClassOrInterface()) {
      facts.add(`${name} is ${spell(name, type, supplied)}`);
      return;
    }
    for (const base of checker.getBaseTypes(type)) if (isClass) state(`${name} extends`, base, false);
    members(name, type, supplied);
  }

  const values = new Set<ts.Symbol>();
  for (const [entry, file] of entries) {
    const source = program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`the entry point ${entry} has no module at ${file}`);
    for (const exported of checker.getExportsOfModule(module)) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = names.get(symbol) ?? `${entry}/${exported.name}`;
      names.set(symbol, name);
      facts.add(`${entry} exports ${exported.name} from ${name}`);
      if (!(symbol.flags & ts.SymbolFlags.Value) || exported.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration)) continue;
      facts.add(`${entry} exports ${exported.name} as a value`);
      values.add(symbol);
    }
  }
  // Values first: how they use a type shows who supplies it.
  for (const symbol of values) {
    const [name = "", type] = [names.get(symbol), checker.getTypeOfSymbol(symbol)];
    if (symbol.flags & ts.SymbolFlags.Class) {
      members(`static ${name}`, type, false);
      signatures(`new ${name}`, type.getConstructSignatures(), false);
    } else state(name, type, false);
  }
  for (const [symbol, name] of names) if (symbol.flags & ts.SymbolFlags.Type && !described.has(name)) describe(symbol, false);
  return facts;
}
