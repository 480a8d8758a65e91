"""Tables are found in Rails schemas and in the classes of GORM, JPA, Sequelize, TypeORM and Mongoose."""

import re

from tests.support.repositories import SCHEMA, TECH, written


def tables(files):
    """The columns of each table, and the files that were not understood."""
    report, readings = written(files)
    assert not [reading.problem for reading in readings.values() if reading.problem]
    texts = report.sections[f"{SCHEMA}#tables"]
    return {name: " ".join(re.findall(r"(?m)^\| (\w+) \|", text)[1:]) for name, text in texts.items()}, set(
        report.unclear
    )


def test_a_rails_schema_gives_columns_and_keys():
    schema = """ActiveRecord::Schema[8.0].define(version: 1) do
      create_table "posts", force: :cascade do |t|
        t.string "title", limit: 80, default: "New", null: false
        t.bigint "user_id"
        t.index ["title"], unique: true
      end
      create_table "taggings", id: false do |t|
        t.bigint "tag_id"
      end
      add_foreign_key "posts", "users"
    end"""
    assert tables({"db/schema.rb": schema}) == ({"posts": "id title user_id", "taggings": "tag_id"}, set())
    posts = written({"db/schema.rb": schema})[0].sections[f"{SCHEMA}#tables"]["posts"]
    assert '| title | string(80) | no | "New" | unique |' in posts and "references users" in posts


def test_a_gorm_struct_is_a_table_only_if_something_shows_it():
    models = """package models
import "gorm.io/gorm"
type Base struct { ID uint `gorm:"primaryKey"` }
type Person struct { Base; HomeURL string; Tags []Tag `gorm:"many2many:person_tags"`; cache int }
type Tag struct { gorm.Model; Owner Person; OwnerID uint }
type Plain struct { Name string }
type Row struct { Total int `gorm:"column:total"` }
type Search struct { Person; Page int }
type Log struct { Base }
type Shard struct { Base }
func (Log) TableName() string { return "audit" }
func (s Shard) TableName() string { return name(s) }
"""
    main = "package main\nfunc f() { all := []any{&models.Plain{}, models.Person{}}; db.AutoMigrate(all...) }"
    expected = {
        "people": "id home_url",
        "tags": "id created_at updated_at deleted_at owner_id",
        "person_tags": "person_id tag_id",
        "plains": "name",
        "audit": "id",
    }
    assert tables({"models/all.go": models, "main.go": main}) == (expected, {"models/all.go"})


def test_jpa_subclasses_share_their_parents_table():
    source = """import jakarta.persistence.*;
    @MappedSuperclass class Base { @Id Long id; static int count; }
    @Entity class PetOwner extends Base { String firstName; @Transient int age;
        @OneToMany(mappedBy = "o") List<Pet> pets; }
    @Entity @Table(name = "pets") class Pet extends Base { @ManyToOne PetOwner owner; }
    @Entity class Cat extends Pet { int lives; }
    @Entity @Table(name = Names.VET) class Vet extends Base {}"""
    expected = {"pet_owner": "id first_name", "pets": "id owner_id lives"}
    assert tables({"Model.java": source}) == (expected, {"Model.java"})


def test_a_jpa_array_may_be_null_and_a_primitive_may_not():
    source = "import jakarta.persistence.*; @Entity class Photo { int width; byte[] data; }"
    columns = written({"Photo.java": source})[1]["Photo.java"].entities[0].columns
    assert {column.name: column.nullable for column in columns} == {"width": False, "data": True}


def test_sequelize_typeorm_and_mongoose_name_their_tables_in_their_own_ways():
    files = {
        "models/user.js": "module.exports = (sequelize, DataTypes) =>\n"
        "sequelize.define('User', { name: DataTypes.STRING });",
        "models/city.js": "class City extends Model {}\n"
        "City.init({ zipCode: DataTypes.TEXT }, { sequelize, underscored: true, timestamps: false });",
        "models/order.js": "sequelize.define('order', { total: DataTypes.INTEGER },\n"
        "{ createdAt: 'placed', updatedAt: false, paranoid: true });",
        "src/photo.ts": 'import { Entity } from "typeorm";\n@Entity()\nexport class PhotoAlbum {\n'
        "  @PrimaryGeneratedColumn() id: number;\n  @ManyToOne(() => User) owner: User;\n  other: string;\n}",
        "src/story.js": 'const { Schema, model } = require("mongoose");\n'
        'const schema = new Schema({ title: { type: String, required: true } });\nmodel("Story", schema);',
    }
    expected = {
        "Users": "id name createdAt updatedAt",
        "cities": "id zip_code",
        "orders": "id total placed deletedAt",
        "photo_album": "id ownerId",
        "stories": "_id title",
    }
    assert tables(files) == (expected, set())


def test_prisma_makes_a_table_for_a_relation_with_a_list_at_both_ends():
    schema = """model Post {\n id Int @id\n tags Tag[]\n}\nmodel Tag {\n id Int @id\n posts Post[]\n
      above Tag[] @relation("Tree")\n below Tag[] @relation("Tree")\n words String[]\n}"""
    assert set(tables({"schema.prisma": schema})[0]) == {"Post", "Tag", "_PostToTag", "_Tree"}


def test_python_newer_than_the_servers_keeps_its_tables():
    source = """from sqlmodel import SQLModel
type Ids[T] = list[
    T]
class Box[T](SQLModel, table=True):
    size: int
    def label[U](self):
        try:
            return t"{self.names["a"]}"
        except KeyError, TypeError:
            pass
"""
    assert tables({"models.py": source}) == ({"box": "size"}, set())


def test_how_to_build_run_and_test_comes_from_manifests_and_guides_without_secrets():
    guide = "# Shop\n\n## Running it\n\n```sh\n$ docker compose up\nDB_PASSWORD=root make seed\nListening...\n```\n"
    report, _ = written({"README.md": guide, "web/package.json": '{"scripts": {"test": "vitest", "postinstall": "x"}}'})
    assert report.sections[f"{TECH}#stack"]["How to build, run and test shop"].split("\n") == [
        "- Running it: `docker compose up` (`README.md` at c0ffee0)",
        "- In `web/`: `npm run test` (`vitest`) (`web/package.json` at c0ffee0)",
    ]
