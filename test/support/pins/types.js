// The package's types as a user's compiler sees them. Neither a comment, nor the file that holds a type, nor the name
// of one that is not exported makes a difference.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { API, SymbolFlags } from 'typescript/sync';
import { Facts } from './facts.js';

const USER_OPTIONS = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'], noEmit: true };

/** Writes the declarations that the package in `root` would publish. */
export function declare(root, folder) {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json', '--noCheck', '--outDir', folder], { cwd: root });
}

/**
 * `entries` maps a prefix for its names to each entry's declaration file in `folder`. `faults` are what a user's
 * compiler would refuse: a name that was stripped as internal, or a package that is not installed with ours.
 */
export function readTypes(root, folder, entries) {
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  const config = join(folder, 'tsconfig.json');
  writeFileSync(config, JSON.stringify({ compilerOptions: USER_OPTIONS, files: Object.values(entries) }));
  const api = new API({ cwd: folder });
  try {
    const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    const files = program.getSourceFileNames().filter((file) => !file.includes('/node_modules/'));
    const refused = program.getSemanticDiagnostics(files).map(({ fileName, text }) => `${fileName}: ${text}`);
    const faults = [...refused, ...strangersIn(root, files)].map((fault) => fault.replaceAll(`${folder}/`, ''));
    const exported = Object.entries(entries).flatMap(([prefix, file]) =>
      checker.getExportsOfModule(checker.getSymbolOfSourceFile(join(folder, file))).map((each) => ({
        name: prefix + each.name,
        symbol: each.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each,
        isTypeOnly: isTypeOnly(readFileSync(join(folder, file), 'utf8'), each.name),
      })),
    );
    return { faults, facts: factsOf(checker, exported) };
  } finally {
    api.close();
  }
}

function isTypeOnly(source, name) {
  return new RegExp(`export type \\{[^}]*\\b${name}\\s*[,}]|[{,]\\s*type (\\w+ as )?${name}\\s*[,}]`).test(source);
}

function strangersIn(root, files) {
  const { dependencies = {} } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const imports = /(?:from |import\()["'](?!\.|node:)((?:@[\w.-]+\/)?[\w.-]+)/g;
  return files.flatMap((file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(imports), ([, name]) => name)
      .filter((name) => !(name in dependencies))
      .map((name) => `${file}: imports ${name}, which is not among the dependencies.`),
  );
}

function factsOf(checker, exported) {
  const types = exported
    .filter(({ symbol }) => symbol.flags & SymbolFlags.Type)
    .map(({ name, symbol }) => ({ name, symbol, type: checker.getDeclaredTypeOfSymbol(symbol) }));
  const shapes = new Shapes(checker, types);
  const named = new Map(types.map(({ name, type }) => [name, shapes.definitionOf(name, type)]));
  const facts = new Facts(named);
  for (const { name, symbol } of exported.filter((each) => !each.isTypeOnly && each.symbol.flags & SymbolFlags.Value)) {
    facts.add(named.has(name) ? `${name} class` : name, shapes.valueOf(symbol), 'out');
  }
  for (const name of named.keys()) if (!facts.has(name)) facts.addNamed(name, 'out');
  return facts.list();
}

class Shapes {
  #checker;
  /** The exported name of a class or an interface, by its symbol. */
  #declared = new Map();
  /** Any other type is known by its structure, since a schema's type is written out anew wherever it is used. */
  #structures = new Map();
  #expanded = new Map();
  #open = new Set();

  constructor(checker, types) {
    this.#checker = checker;
    for (const { name, symbol, type } of types.toReversed()) {
      if (type.isClassOrInterface()) this.#declared.set(symbol.id, name);
    }
    for (const { name, type } of types.toReversed()) {
      const shape = this.#expand(type);
      if (shape.members || shape.anyOf || shape.generic) this.#structures.set(JSON.stringify(shape), name);
    }
  }

  definitionOf(name, type) {
    const shape = this.#expand(type);
    const other = shape.name ?? this.#structures.get(JSON.stringify(shape)) ?? name;
    if (other !== name) return { name: other };
    if (!shape.name) return this.#withNamesInside(shape);
    return {
      ...this.#withNamesInside(this.#object(type)),
      isClass: Boolean(type.getSymbol().flags & SymbolFlags.Class),
    };
  }

  valueOf(symbol) {
    return this.#withNames(this.#object(this.#checker.getTypeOfSymbol(symbol)));
  }

  #withNames(shape) {
    const name = this.#structures.get(JSON.stringify(shape));
    return name ? { name } : this.#withNamesInside(shape);
  }

  #withNamesInside(shape) {
    if (shape.of) return { ...shape, of: shape.of.map((each) => this.#withNames(each)) };
    if (shape.members) {
      return { ...shape, members: shape.members.map((each) => ({ ...each, shape: this.#withNames(each.shape) })) };
    }
    if (!shape.anyOf) return shape;
    // Such as `Status | undefined`.
    const isNothing = ({ text }) => text === 'undefined' || text === 'null';
    const name = this.#structures.get(JSON.stringify({ anyOf: shape.anyOf.filter((each) => !isNothing(each)) }));
    if (name && shape.anyOf.some(isNothing)) return { anyOf: [{ name }, ...shape.anyOf.filter(isNothing)] };
    return { anyOf: shape.anyOf.map((each) => this.#withNames(each)) };
  }

  #expand(type) {
    if (this.#open.has(type.id)) return { text: '(recursive)' };
    if (!this.#expanded.has(type.id)) {
      this.#open.add(type.id);
      this.#expanded.set(type.id, this.#expandAnew(type));
      this.#open.delete(type.id);
    }
    return this.#expanded.get(type.id);
  }

  #expandAnew(type) {
    const checker = this.#checker;
    if (type.isConditionalType()) return { text: 'depends on a type argument' };
    // Such as the listener for an event's name.
    if (type.isIndexedAccessType()) return { generic: 'MemberOf', of: [this.#expand(type.getObjectType())] };
    if (type.isUnionType()) return union(type.getTypes().map((each) => this.#expand(each)));
    const isPlain = (each) => each.isObjectType() && !isForeign(each.getSymbol());
    if (type.isIntersectionType()) {
      const parts = type.getTypes();
      if (parts.every(isPlain)) return this.#object(type);
      return { generic: 'AllOf', of: parts.map((each) => this.#expand(each)) };
    }
    if (!type.isObjectType()) return { text: checker.typeToString(type) };
    const symbol = type.getSymbol();
    const of = () => (type.isTypeReference() ? checker.getTypeArguments(type) : []).map((each) => this.#expand(each));
    if (checker.isTupleType(type)) return { generic: 'Tuple', of: of() };
    const name = this.#declared.get(symbol?.id);
    if (name) return { name };
    if (!isForeign(symbol)) return asRecord(this.#object(type));
    if (/^(Uint8Array|Buffer)$/.test(symbol.name)) return { text: symbol.name };
    const args = of().slice(0, /^Async(Generator|Iterable)$/.test(symbol.name) ? 1 : undefined);
    return args.length > 0 && !type.isClassOrInterface() ? { generic: symbol.name, of: args } : { text: symbol.name };
  }

  #object(type) {
    const checker = this.#checker;
    const calls = type.getCallSignatures();
    const constructors = type.getConstructSignatures().filter((each) => !isHidden(each.declaration));
    const members = [
      ...calls.flatMap((each, index) => this.#signature(each, '', calls.length > 1 ? index : undefined)),
      ...constructors.flatMap((each) => this.#signature(each, ' new')),
      ...type.getIndexInfos().map(({ keyType, valueType }) => ({
        key: `[${checker.typeToString(keyType)}]`,
        isOptional: true,
        shape: this.#expand(valueType),
      })),
      ...type
        .getProperties()
        .filter(({ name, declarations }) => !/^(prototype$|#|__#)/.test(name) && !isHidden(declarations[0]))
        .filter((each) => !isInheritedFromNode(each))
        .map((each) => {
          const isOptional = Boolean(each.flags & SymbolFlags.Optional);
          const shape = this.#expand(checker.getTypeOfSymbol(each));
          const key = `.${each.name.replace(/^__@(\w+)@\d+$/, '[Symbol.$1]')}`;
          return { key, isOptional, shape: isOptional ? withoutUndefined(shape) : shape };
        })
        .sort((one, other) => (one.key < other.key ? -1 : 1)),
    ];
    const bases = type.isClassOrInterface() && type.getSymbol().flags & SymbolFlags.Class ? type.getBaseTypes() : [];
    for (const base of bases) members.push({ key: ' extends', shape: this.#expand(base) });
    return { members, kind: calls.length > 0 ? 'function' : undefined };
  }

  #signature(signature, prefix, overload) {
    const checker = this.#checker;
    const parameters = signature.getParameters();
    // An overload is known by its first argument, such as the name of an event, so that a new one moves no other.
    const first = parameters[0] && this.#expand(checker.getTypeOfSymbol(parameters[0])).text;
    const start = overload === undefined ? prefix : `{${first ?? overload + 1}}`;
    return [
      ...signature.getTypeParameters().map((each) => ({
        key: `${start}<${checker.typeToString(each)}>`,
        isArgument: true,
        shape: each.getConstraint() ? this.#expand(each.getConstraint()) : { text: 'unknown' },
      })),
      ...parameters.map((each, index) => {
        const isRest = signature.hasRestParameter && index === parameters.length - 1;
        const isOptional = isRest || checker.isOptionalParameter(each.valueDeclaration.resolve());
        const shape = this.#expand(checker.getTypeOfSymbol(each));
        return {
          key: `${start}(${isRest ? '...' : ''}${index + 1})`,
          isArgument: true,
          isOptional,
          shape: isOptional ? withoutUndefined(shape) : shape,
          note: each.name.startsWith('__') ? undefined : each.name,
        };
      }),
      { key: `${start}()`, shape: this.#expand(signature.getReturnType()) },
    ];
  }
}

const isOutside = (symbol) => symbol.declarations[0]?.path.includes('/node_modules/') ?? false;

/** A class or an interface of the language, of Node or of a dependency. Its name is enough. */
function isForeign(symbol) {
  return Boolean(symbol && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface)) && isOutside(symbol);
}

/** Such as an error's `stack`, which changes with the version of Node's types. */
function isInheritedFromNode(symbol) {
  return isOutside(symbol) && isForeign(symbol.getParent());
}

function isHidden(declaration) {
  return Boolean(declaration?.resolve()?.modifiers?.some((each) => /^(private|protected)$/.test(each.getText())));
}

function asRecord(shape) {
  const [only, ...others] = shape.members;
  return only?.key === '[string]' && others.length === 0 ? { generic: 'Record', of: [only.shape] } : shape;
}

function union(shapes) {
  const has = (text) => shapes.some((each) => each.text === text);
  const isBoolean = has('true') && has('false');
  const merged = shapes.map((each) => (isBoolean && /^(true|false)$/.test(each.text) ? { text: 'boolean' } : each));
  const texts = [...new Set(merged.map((each) => JSON.stringify(each)))].sort();
  return texts.length === 1 ? merged[0] : { anyOf: texts.map((text) => JSON.parse(text)) };
}

function withoutUndefined(shape) {
  return shape.anyOf ? union(shape.anyOf.filter((each) => each.text !== 'undefined')) : shape;
}
