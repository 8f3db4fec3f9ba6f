// Shows a function as its comment and all its overloads in one block. The stock theme repeats the
// comment and three tables for each overload, and spells out aliases such as `DType`.
import { Converter, makeRecursiveVisitor, ReflectionKind, TypeScript as ts } from 'typedoc';
import { MarkdownTheme, MarkdownThemeContext } from 'typedoc-plugin-markdown';

/** Each signature as its source writes it. */
const sources = new WeakMap();

function sourceOf(declaration) {
  const file = declaration.getSourceFile();
  const start = declaration.getStart();
  const { character: indent } = ts.getLineAndCharacterOfPosition(file, start);
  return file.text
    .slice(start, declaration.body?.pos ?? declaration.end)
    .replaceAll(new RegExp(`^ {${indent}}`, 'gm'), '')
    .replaceAll(/\b(export|override|abstract|async) /g, '')
    .replace(/;?$/, ';');
}

/** The exported types that the signatures name. */
function typesIn(signatures) {
  const found = new Map();
  const visitor = makeRecursiveVisitor({
    reference(type) {
      if (type.reflection && !type.refersToTypeParameter) found.set(type.name, type.reflection);
    },
  });
  for (const { parameters = [], typeParameters = [], type } of signatures) {
    for (const parameter of parameters) parameter.type?.visit(visitor);
    for (const parameter of typeParameters) parameter.default?.visit(visitor);
    type?.visit(visitor);
  }
  return [...found.values()];
}

class CompactContext extends MarkdownThemeContext {
  constructor(...args) {
    super(...args);
    const describe = (signatures, { headingLevel }) => {
      const comment = signatures[0].comment ?? signatures[0].parent.comment;
      const code = signatures.flatMap((signature) => sources.get(signature) ?? []).join('\n');
      const links = typesIn(signatures).map((type) => `[\`${type.name}\`](${this.urlTo(type)})`);
      const paragraphs = [
        comment && this.partials.comment(comment, { headingLevel }),
        code && `\`\`\`ts\n${code}\n\`\`\``,
        links.length > 0 && `See ${links.join(', ')}.`,
      ];
      return paragraphs.filter(Boolean).join('\n\n');
    };
    this.partials = {
      ...this.partials,
      signatures: ({ signatures }, options) => describe(signatures, options),
      signature: (signature, options) => describe([signature], options),
      // Inherited members are listed in place, and most base classes aren't exported.
      hierarchy: () => '',
      inheritance: () => '',
    };
  }
}

class CompactTheme extends MarkdownTheme {
  getRenderContext(page) {
    return new CompactContext(this, page, this.application.options);
  }
}

export function load(app) {
  app.converter.on(Converter.EVENT_CREATE_SIGNATURE, (_context, signature, declaration) => {
    if (declaration) sources.set(signature, sourceOf(declaration));
  });
  // A class that declares no constructor is a result, which users don't construct.
  app.converter.on(Converter.EVENT_RESOLVE_BEGIN, ({ project }) => {
    for (const member of project.getReflectionsByKind(ReflectionKind.Constructor)) {
      if (!member.signatures?.some((signature) => sources.has(signature)))
        project.removeReflection(member);
    }
  });
  app.renderer.defineTheme('compact', CompactTheme);

  // TypeDoc's own check passes over options that are declared in place, inside a parameter's type.
  app.on('validateProject', (project) => {
    for (const option of Object.values(project.reflections)) {
      const owner = option.parent?.parent;
      if (owner?.variant === 'param' && option.variant === 'declaration' && !option.hasComment()) {
        app.logger.warn(`${option.getFriendlyFullName()} does not have any documentation`);
      }
    }
  });
}
