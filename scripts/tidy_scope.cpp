// A plugin for clang-tidy, which otherwise runs every check over the system's headers in every
// file, and then drops what it found there. All else is still parsed and visited, our headers and
// the instances of our templates included, and a check can still look up a system declaration.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <memory>
#include <string>
#include <vector>

namespace {

/// bugprone-forward-declaration-namespace compares such a class with all others, the system's too.
bool has_unused_forward_declaration(const clang::Decl* declaration) {
  if (const auto* type = llvm::dyn_cast<clang::CXXRecordDecl>(declaration))
    return !type->hasDefinition() && !type->isReferenced();
  return llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration) &&
         llvm::any_of(llvm::cast<clang::DeclContext>(declaration)->decls(),
                      has_unused_forward_declaration);
}

class Scope : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> ours;
    for (clang::Decl* declaration : context.getTranslationUnitDecl()->decls()) {
      const clang::SourceLocation place = declaration->getLocation();
      if (place.isValid() && !context.getSourceManager().isInSystemHeader(place))
        ours.push_back(declaration);
    }
    if (llvm::none_of(ours, has_unused_forward_declaration)) context.setTraversalScope(ours);
  }
};

class Action : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<Scope>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Action> kPlugin("scope", "Skips system headers");

}  // namespace
